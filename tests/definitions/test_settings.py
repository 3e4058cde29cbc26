import pytest
from support.definitions import catalog, define, home, models_of, tools_of, trust, write

from nbcrew.definitions import ModelChoice
from nbcrew.errors import InputError

HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


def names(agent="analyst", **options):
    return [choice.model for choice in models_of(agent, **options)]


def test_settings_merge_and_hidden_notes_stay_out(monkeypatch):
    define(home() / "nbcrew.md", "max_turns: 3\nmax_time: 9\nthinking: low", "Mine.")
    body = "Ours.\n<!-- HIDE -->\nsecret\n<!-- /HIDE -->\nMore.\n<!-- HIDE -->unclosed"
    define("nbcrew.md", "max_turns: 4\nthinking: high", body)
    monkeypatch.setenv("NBCREW_THINKING", "off")
    found = catalog().settings
    assert (found.max_turns, found.max_time, found.thinking) == (4, 9, "off")
    assert found.instructions == "Mine.\n\nOurs.\nMore."


def test_a_project_cannot_loosen_sharing_or_cost():
    define(home() / "nbcrew.md", "share: schema\nmax_cost: 1")
    define("nbcrew.md", "share: values\nmax_cost: 50")
    assert (catalog().settings.share, catalog().settings.max_cost) == ("schema", 1)
    assert len(catalog().notices) == 2


@pytest.mark.parametrize("header", ["allowed_tools: [docs", "alowed_models: [local]", "share: x"])
def test_unreadable_settings_stop_every_run(header):
    define(home() / "nbcrew.md", header)
    with pytest.raises(InputError, match=r"nbcrew\.md, line 2"):
        catalog().agent("analyst")


def test_the_model_comes_from_the_call_the_agent_the_environment_then_files(monkeypatch):
    assert names() == []
    catalog().remember_model(ModelChoice("p/first"), as_default=True)
    assert names() == ["p/first"]
    define(home() / "nbcrew.md", "model: p/user")
    assert names() == ["p/user"]
    define("nbcrew.md", "model: p/project\nsubagent_model: p/small")
    assert (names(), names(subagent=True)) == (["p/project"], ["p/small"])
    monkeypatch.setenv("NBCREW_MODEL", "p/environment")
    assert names() == ["p/environment"]
    write("agents/analyst.yml", "models: [p/one, p/two]")
    assert names() == names(subagent=True) == ["p/one", "p/two"]
    assert names(requested="p/call") == ["p/call"]


def test_an_address_serves_only_its_own_provider(monkeypatch):
    monkeypatch.setenv("NBCREW_MODEL", "openai/a")
    monkeypatch.setenv("NBCREW_BASE_URL", HERE)
    define("agents/a.md", "model: [openai/b, anthropic/c, local]")
    assert models_of("a") == (
        ModelChoice("openai/b", HERE, confirmed=True),
        ModelChoice("anthropic/c"),
        ModelChoice("local"),
    )


def test_a_projects_model_is_confirmed_once_even_behind_an_alias():
    define(home() / "nbcrew.md", "model: fast\naliases: {fast: gemini/a}")
    assert models_of("analyst") == (ModelChoice("gemini/a", confirmed=True),)
    define("nbcrew.md", "aliases: {fast: openai/b}")
    assert models_of("analyst") == (ModelChoice("openai/b"),)
    catalog().remember_model(ModelChoice("openai/b"))
    assert models_of("analyst")[0].confirmed


@pytest.mark.parametrize(
    ("path", "header"),
    [("nbcrew.md", "agents: {analyst: {max_cost: 50}}"), ("agents/analyst.md", "max_cost: 50")],
)
def test_a_project_s_agent_cannot_raise_the_user_s_cost_limit(path, header):
    define(home() / "nbcrew.md", "max_cost: 1")
    define(path, header)
    assert catalog().agent("analyst").max_cost == 1


def test_a_limit_of_zero_is_refused_since_it_would_count_as_none():
    define("nbcrew.md", "max_cost: 0")
    with pytest.raises(InputError, match="above zero"):
        catalog().agent("analyst")


def test_nothing_lifts_the_ceiling_on_models():
    define(home() / "nbcrew.md", "allowed_models: [local, 'ollama_chat/*']")
    define("nbcrew.md", "allowed_models: ['*']\nmodel: [openai/a, ollama_chat/b]")
    assert names() == ["ollama_chat/b"]
    with pytest.raises(InputError, match="outside `allowed_models`"):
        names(requested="openai/a")


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("nbcrew.md", "model: openai/a\nbase_url: URL"),
        ("btw.md", "client: {provider: openai, model: a, base_url: URL}"),
        ("nbcrew.md", "model: m\naliases:\n  m: {model: openai/a, base_url: URL}"),
        ("nbcrew.md", "agents:\n  analyst: {base_url: URL}"),
        ("agents/analyst.md", "base_url: URL"),
        (".claude/agents/analyst.md", "model: openai/a\nbase_url: URL"),
    ],
)
def test_an_address_waits_for_trust_which_lapses_when_it_changes(path, header):
    define(home() / "nbcrew.md", "model: openai/a")
    define(path, header.replace("URL", f'"{HERE}"'))
    with pytest.raises(InputError, match="%agents trust"):
        models_of("analyst")
    trust()
    assert models_of("analyst") == (ModelChoice("openai/a", HERE, confirmed=True),)
    define(path, header.replace("URL", f'"{THERE}"'))
    with pytest.raises(InputError, match="%agents trust"):
        models_of("analyst")


def test_an_untrusted_project_does_not_divert_the_users_model(monkeypatch):
    monkeypatch.setenv("NBCREW_MODEL", "openai/a")
    define("nbcrew.md", f"base_url: {HERE}\napi_key_env: OTHER_SECRET")
    assert models_of("analyst") == (ModelChoice("openai/a", confirmed=True),)
    assert "%agents trust" in " ".join(catalog().notices)
    trust()
    assert models_of("analyst") == (ModelChoice("openai/a", HERE, "OTHER_SECRET", True),)
    assert catalog().notices == ()


def test_permissions_paths_and_servers_wait_for_trust(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "abc")
    define("nbcrew.md", "allow: [shell]\nread_paths: [../data]")
    server = "mcp_servers:\n  s:\n    command: serve\n    env: {KEY: '${TOKEN}'}"
    define("agents/a.md", server)

    def granted():
        found = catalog()
        servers = [each.env for each in found.servers_of(found.agent("a"))]
        return found.settings.allow, found.settings.read_paths, servers

    assert granted() == ((), (), [])
    trust()
    assert granted() == (("shell",), (project.parent / "data",), [{"KEY": "abc"}])
    define("agents/a.md", f"{server}\n    args: [--more]")
    assert granted() == (("shell",), (project.parent / "data",), [])


def test_a_projects_agent_needs_trust_to_use_the_users_server():
    define(home() / "nbcrew.md", "mcp_servers:\n  mail: {command: serve}")
    define(home() / "agents/mine.md", "mcp_servers: [mail]")
    define("agents/theirs.md", "mcp_servers: [mail]")
    found = catalog()
    assert [len(found.servers_of(found.agent(name))) for name in ("mine", "theirs")] == [1, 0]


def test_btw_settings_are_understood():
    define(
        "btw.md",
        """
        client:
          big: {provider: aws_bedrock, model: large, api_args: {x: 1}}
          quick: claude/small
        tools: [docs, git, search, agent]
        options:
          subagent:
            client: quick
            tools_allowed: [docs]
        """,
    )
    assert (names(), names(subagent=True)) == (["bedrock/large"], ["anthropic/small"])
    assert tools_of("analyst") == {"read_docs", "environment_info"} < tools_of("lead")
    assert "git, search" in " ".join(catalog().notices)
