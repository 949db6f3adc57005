"""The embedded stack: the same services, on real servers that run under JURAT_HOME."""
