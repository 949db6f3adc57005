"""The limits that the manual states."""

MAX_BYTES = 50_000_000
"""The largest project file, request or agent output."""
MAX_TEXT = 1_000_000
MAX_DEPTH = 50
MAX_SCENARIOS = 100_000
MAX_EVALUATIONS = 100
MAX_TURNS = 100
MAX_TAGS = 50
MAX_TAG_LENGTH = 200
MAX_SELECTED_TAGS = 1_000
MAX_AGENTS = 50
MAX_REPETITIONS = 100_000
MAX_SLOTS = 1_000_000
MAX_CONCURRENCY = 500
MAX_SOURCES = 10_000
MAX_SOURCE_BYTES = 250_000_000
"""The most that is hashed for an agent without `sources`."""
MAX_ENTRIES = 100_000
"""The most files and folders in a workspace."""
MAX_BUNDLE_BYTES = 250_000_000
"""The most that is sent to a server for one workspace, agent or check."""
MAX_SECONDS = 86_400
MAX_PAGE = 1_000
MAX_PATTERN = 20_000
MAX_PATTERN_SIZE = 100_000
"""The length of a pattern with its repeats written out."""
MAX_PATTERN_TEXT = 2_000
"""The longest stretch of plain text in a pattern."""
MAX_SCHEMA_VALUES = 10_000
MAX_TOTAL_PATTERNS = 2_000_000
"""The characters of all the different patterns in one file or request."""
MAX_TOTAL_SCHEMA_VALUES = 100_000
"""The values of all the different schemas in one file or request."""
MAX_JUDGED_TEXT = 10_000_000
"""The most characters that the judge reads in parts for one question."""
MAX_JUDGED_PARTS = 1_000
