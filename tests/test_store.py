from nbcrew.store import Store


def test_a_damaged_entry_is_a_miss_and_a_notice(project):
    said = []
    store = Store(project, said.append)
    store.write("replies", "abcd", {"text": "hi"})
    assert store.read("replies", "abcd") == {"text": "hi"}
    store.path("replies", "abcd").write_text('{"version": 1, "val')
    assert store.read("replies", "abcd") is None
    assert "damaged" in said[0]


def test_the_store_is_private_and_can_be_pruned(project):
    store = Store(project)
    store.write("runs", "abcd", {})
    assert store.folder.stat().st_mode & 0o077 == 0
    assert (store.prune(1), store.sizes()["runs"][0]) == (0, 1)
    assert (store.prune(0), store.sizes()["runs"][0]) == (1, 0)
