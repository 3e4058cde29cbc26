"""Markdown and YAML files, read into frozen agents, tasks, skills and settings."""

from nbcrew.definitions.agent import Agent
from nbcrew.definitions.catalog import Catalog, load_catalog, register
from nbcrew.definitions.grants import ResolvedTools
from nbcrew.definitions.modelnames import ModelChoice
from nbcrew.definitions.servers import McpServer
from nbcrew.definitions.settings import Settings
from nbcrew.definitions.skill import Skill
from nbcrew.definitions.task import Task
from nbcrew.definitions.toolnames import TOOL_GROUPS, custom_tools
from nbcrew.definitions.values import THINKING_LEVELS

__all__ = [
    "THINKING_LEVELS",
    "TOOL_GROUPS",
    "Agent",
    "Catalog",
    "McpServer",
    "ModelChoice",
    "ResolvedTools",
    "Settings",
    "Skill",
    "Task",
    "custom_tools",
    "load_catalog",
    "register",
]
