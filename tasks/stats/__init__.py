"""Statistics on arrays and frames, each written once. Nothing here knows of surveys."""
