"""A skops file read as mere data. No class is imported or called, so any release of scikit-learn may have written it.

The file is a zip archive. Its `schema.json` is a tree of nodes, each with a class, a loader and its content; and each
array is a `.npy` file of its own.
"""

import io
import json
import zipfile
from collections.abc import Collection, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

Node: TypeAlias = dict[str, Any]

_SCHEMA = "schema.json"


class Archive:
    """Of a dict of estimators by name."""

    def __init__(self, content: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        self._root: Node = json.loads(self._zip.read(_SCHEMA))

    @property
    def members(self) -> dict[str, Node]:
        return self._root["content"]

    def value(self, node: Node) -> Any:
        """An object becomes a namespace of its attributes. What has no meaning as data becomes None."""
        loader, content = node["__loader__"], node.get("content")
        if loader == "JsonNode":
            return json.loads(node["content"])
        if loader == "NdArrayNode" and node["type"] == "numpy":
            return np.load(io.BytesIO(self._zip.read(node["file"])), allow_pickle=False)[()]
        if loader in ("ListNode", "TupleNode", "NdArrayNode"):
            return [self.value(item) for item in node["content"]]
        if loader == "DictNode":
            return {key: self.value(item) for key, item in node["content"].items()}
        if loader in ("ObjectNode", "TreeNode") and content is not None:
            state = self.value(content)
            return SimpleNamespace(**state) if isinstance(state, dict) else state
        return None

    def rewritten(self, kept: Collection[str], renamed: Mapping[str, str]) -> bytes:
        """A skops file of some of the members, in which some classes have other full names."""
        root = json.loads(json.dumps(self._root))
        root["content"] = {name: root["content"][name] for name in kept}
        root["key_types"]["content"] = root["key_types"]["content"][: len(kept)]
        for node in nodes_in(root):
            node["__module__"], _, node["__class__"] = renamed.get(full_name(node), full_name(node)).rpartition(".")
        rewritten = io.BytesIO()
        with zipfile.ZipFile(rewritten, "w") as archive:
            archive.writestr(_SCHEMA, json.dumps(root))
            for name in self._zip.namelist():
                if name != _SCHEMA:
                    archive.writestr(name, self._zip.read(name))
        return rewritten.getvalue()


def full_name(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def nodes_in(tree: object) -> Iterator[Node]:
    if isinstance(tree, dict):
        if "__loader__" in tree:
            yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else []:
        yield from nodes_in(branch)
