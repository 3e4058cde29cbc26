"""Loading a skill's body, which the prompt only names."""

from nbcrew.errors import ToolError, did_you_mean
from nbcrew.tools.scope import Scope


async def load_skill(scope: Scope, name: str) -> str:
    """Read a skill's full instructions."""
    skills = {skill.name: skill for skill in scope.skills}
    if name not in skills:
        raise ToolError(
            f"There is no skill {name!r}.{did_you_mean(name, skills)} "
            f"Yours are: {', '.join(skills) or 'none'}."
        )
    skill = skills[name]
    if skill.folder.is_relative_to(scope.catalog.project):
        folder = skill.folder.relative_to(scope.catalog.project).as_posix()
        return f"{skill.body}\n\n(Files that it names are in {folder}/.)"
    return skill.body
