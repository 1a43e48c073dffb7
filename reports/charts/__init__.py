"""Chart kinds in Altair. Importing this package does not import Altair; its modules do."""
