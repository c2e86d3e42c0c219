"""The first release, commit 3ca7a32, held in place.

These tests use only what a user can (commands, documented imports, SQL and deltalake), so they pass unchanged in a
checkout of that commit. A failure means that an upgrade would break someone: mend the code, not the recording.
"""
