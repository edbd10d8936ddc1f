"""halo-format-claude with the Agent SDK: the hook, the tool and the Skill are installed."""

from pathlib import Path

from claude_agent_sdk import ClaudeAgentOptions

from halo_format_claude import install_halo

options = install_halo(ClaudeAgentOptions()).options
assert options.hooks["PostToolUse"]
assert "mcp__halo__halo_fetch" in options.allowed_tools
assert Path(options.plugins[0]["path"], "skills/halo/SKILL.md").is_file()
assert Path(options.plugins[0]["path"], ".claude-plugin/plugin.json").is_file()
