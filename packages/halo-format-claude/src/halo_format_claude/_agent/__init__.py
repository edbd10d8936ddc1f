"""The Agent SDK binding, and the only part of the package that imports the SDK.

_options   what is added to the user's options
_hooks     the hooks: encoding, refused reads, references
_order     running after the user's own hooks
plugin/    the Halo Skill
"""
