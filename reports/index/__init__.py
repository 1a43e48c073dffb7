"""The pages that lead to stored reports: a workspace's index, and each dataset's dashboard.

They are plain HTML and SVG, since every run writes them anew, even one that fails.
"""
