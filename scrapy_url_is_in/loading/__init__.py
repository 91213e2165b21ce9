"""From a source to a rule set: reading, compiling, the cache, and keeping the last good rules."""
