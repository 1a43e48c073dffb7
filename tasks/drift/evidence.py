"""How sure a difference is. Every entry must pass one of these tests and be large as well."""

from tablesurvey.tasks.stats.significance import ks_critical, two_sided_p

# Chance passes 4 standard errors about once in 16,000 tries, so a table of a few hundred columns
# and values rarely gets a note that it does not deserve.
SURE = 4.0
# Enough where something else points the same way, or where few tests are made.
LIKELY = 3.0
# Kolmogorov's statistic at the rarity of SURE, and at one in a hundred.
SURE_KS, CHANCE_KS = ks_critical(two_sided_p(SURE)), ks_critical(0.01)
