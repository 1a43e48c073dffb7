"""Every cap on the rows that a fit or a search looks at. Counts always cover all rows.

The sample is in random order, so each smaller size takes its first rows.
"""

# The sample itself. A group of one row in a thousand still has 50 rows here.
SAMPLE_ROWS = 50_000
# Wide tables get fewer rows, but never so few that a correlation is noise.
SAMPLE_CELLS = 4_000_000
MIN_SAMPLE_ROWS = 2_000

# Preprocessing, the projection, the planning of concepts and the means within groups. A cluster of
# one row in 500 has 40 rows here.
FIT_ROWS = 20_000
# The choice of the concepts' levels, shared among the classes.
CONCEPT_ROWS = 12_000
# Patterns between columns, the map's training and the variants' rules. A correlation is good to
# 0.01, a fault in one row of a thousand shows, and the map gets about 500 units.
PATTERN_ROWS = 10_000
# Whether whole numbers are codes, such as flight numbers.
CODE_ROWS = 8_000
# The search for clusters. More rows would only make ever slighter dips significant.
CLUSTER_ROWS = 6_000
# The search for subgroups, which runs a dozen times. The sample's other rows confirm them.
SUBGROUP_ROWS = 6_000
# One estimate, such as a median, the principal axes or whether a formula holds.
ESTIMATE_ROWS = 5_000
# A search that runs many times: for each group's rule, or in each resample.
REPEATED_ROWS = 2_000
# Inside those searches: to place one cut through a cluster, and to try a candidate.
CUT_ROWS = 1_500
TRIAL_ROWS = 1_000
# A first look, which decides what is worth a longer one.
PROBE_ROWS = 500
