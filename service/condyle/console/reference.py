"""The OpenAPI document, arranged for reading."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    required: bool
    description: str


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    summary: str
    description: str
    parameters: list[Field]
    body: str
    answer: str


@dataclass(frozen=True)
class Shape:
    name: str
    description: str
    fields: list[Field]


@dataclass(frozen=True)
class Reference:
    calls: dict[str, list[Call]]
    shapes: list[Shape]


def describe_api(document: Json) -> Reference:
    schemas: Json = document["components"]["schemas"]

    def type_of(schema: Json) -> str:
        if name := schema.get("$ref", "").rpartition("/")[2]:
            return type_of(schemas[name]) if "enum" in schemas[name] else schemas[name]["title"]
        if "anyOf" in schema or "enum" in schema:
            return " | ".join(schema.get("enum") or map(type_of, schema["anyOf"]))
        if "items" in schema:
            return f"[{type_of(schema['items'])}]"
        return str(schema.get("format") or schema.get("type", ""))

    def content(part: Json) -> str:
        return ", ".join(
            type_of(form["schema"]) if media == "application/json" else media
            for media, form in part.get("content", {}).items()
        )

    def field(name: str, schema: Json, required: bool) -> Field:
        default = f" Default: {schema['default']}." if schema.get("default") else ""
        return Field(name, type_of(schema), required, schema.get("description", "") + default)

    calls = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, call in methods.items():
            given = call.get("parameters", [])
            calls[call["tags"][0]].append(
                Call(
                    method.upper(),
                    path,
                    call["summary"].capitalize(),
                    call.get("description", ""),
                    [field(one["name"], one["schema"], one["required"]) for one in given],
                    content(call.get("requestBody", {})),
                    content(next(iter(call["responses"].values()))),
                )
            )
    shapes = [
        Shape(
            schema["title"],
            schema.get("description", ""),
            [field(n, s, n in schema.get("required", ())) for n, s in schema["properties"].items()],
        )
        for schema in schemas.values()
        if "properties" in schema
    ]
    return Reference(calls, shapes)
