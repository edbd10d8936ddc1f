"""The Agent SDK binding, and the only part of the package that imports the SDK.

_options   what is added to the user's options
_hooks     the hooks: encoding, refused reads, references
_order     running after the user's own hooks
_outputs   where the map goes in each kind of tool output
_saved     output that the CLI has cut or saved to a file
plugin/    the Halo Skill
"""
