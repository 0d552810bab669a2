"""YAML as people write it by hand."""

from typing import Any

import yaml

from privtab.common.errors import PrivtabError


def parse_yaml(text: str) -> Any:
    """Lists and mappings of text. A key that is given twice is refused."""
    try:
        return yaml.load(text, _TextLoader)
    except (yaml.YAMLError, RecursionError, UnicodeError) as error:
        fault = str(error).replace('\n  in "<unicode string>",', " at")
        raise PrivtabError(f"This is not valid YAML: {fault}") from None


class _TextLoader(yaml.composer.Composer, yaml.CBaseLoader):
    """Every scalar stays text, so NO and 01101 are not turned into False and 577.

    C parses, for speed. Python nests the nodes, since deep nesting would overflow C's stack.
    """

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise PrivtabError(f"A key is given twice, near line {node.start_mark.line + 1}.")
        return mapping
