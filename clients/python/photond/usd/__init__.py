"""The converter that reads USD stages for the daemon, which runs it as the program photond-usd.

Nothing here is for import by users. docs/usd.md says what is converted, and how.
"""
