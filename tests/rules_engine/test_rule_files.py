import json
import re

import pytest
import yaml

from oomdoctor.rules_engine import rule_loader, schema, serialization


def test_builtin_rules_parse_without_libyaml():
    paths = sorted(rule_loader.get_rules_directory().rglob("*.yaml"))
    assert paths
    for path in paths:
        with path.open("rb") as file:
            assert yaml.load(file, yaml.SafeLoader) == schema.read_yaml(path), path


@pytest.mark.parametrize("name", ["team.yaml", "team.YAML", "team.Yml"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rule_file_loads_with_any_extension_case_and_encoding(tmp_path, name, newline, encoding):
    text = "id: team\ntitle: Größe\napplies_to: gpu-oom\nmessage: >-\n  the cache\n  is full.\n"
    (tmp_path / name).write_text(text, encoding, newline=newline)
    rule = rule_loader.load_knowledge_base([tmp_path]).rules["team"]
    assert (rule.title, rule.message) == ("Größe", ["the cache is full."])


def test_serialized_knowledge_base_has_named_fields_and_round_trips(tmp_path):
    (tmp_path / "facts").mkdir()
    (tmp_path / "facts/team.yaml").write_text("plugins: {type: set, about: Plugins.}")
    (tmp_path / "signatures").mkdir()
    (tmp_path / "signatures/team.yaml").write_text("signatures: [{phrase: a, facts: {plugins: [a, b]}}]")
    knowledge = rule_loader.load_knowledge_base([tmp_path])
    text = serialization.serialize_knowledge_base(knowledge)
    assert json.loads(text)[-2]["facts"]["values"]["about"][-1] == "Plugins."
    assert serialization.deserialize_knowledge_base(text) == knowledge
    signatures = serialization.deserialize_knowledge_base(text).signatures
    assert signatures[:1] + signatures[1:].copy() == knowledge.signatures


def test_builtin_patterns_compile_and_declare_their_groups():
    knowledge = rule_loader.load_knowledge_base()
    signatures = list(knowledge.signatures)
    for application in knowledge.applications.values():
        signatures += [*application.banners, *application.signatures]
    for signature in signatures:
        re.compile(signature.unless)
        assert re.compile(signature.pattern).groupindex.keys() == signature.captures.keys(), signature.pattern


def test_cache_is_invalidated_by_truncation_and_by_a_reader_module(tmp_path, monkeypatch):
    assert {schema.__file__, serialization.__file__} <= set(rule_loader._list_reader_modules())
    (tmp_path / "rules/articles").mkdir(parents=True)
    (tmp_path / "rules/articles/a.yaml").write_text("{id: a, title: Parsed, explain: A.}")
    (module_path := tmp_path / "reader.py").write_text("")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(rule_loader, "get_rules_directory", lambda: tmp_path / "rules")
    monkeypatch.setattr(rule_loader, "_list_reader_modules", lambda: [str(module_path)])
    load_title = lambda: rule_loader._load_builtin_rules.__wrapped__().rules["a"].title  # noqa: E731
    load_title()
    (cache_path,) = tmp_path.glob("oomdoctor/*")
    cache_path.write_bytes(cache_path.read_bytes().replace(b"Parsed", b"Cached"))
    assert load_title() == "Cached"
    cache_path.write_bytes(cache_path.read_bytes()[:-9])
    assert load_title() == "Parsed"
    cache_path.write_bytes(cache_path.read_bytes().replace(b"Parsed", b"Cached"))
    module_path.write_text("pass")
    assert load_title() == "Parsed"
