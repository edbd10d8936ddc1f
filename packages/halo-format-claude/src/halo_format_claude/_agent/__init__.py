"""The Agent SDK binding, and the only part of the package that imports the SDK.

options    what is added to the user's options
hooks      the hooks: encoding, refused reads, references
order      running after the user's own hooks
plugin/    the Halo Skill
"""
