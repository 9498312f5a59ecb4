"""The `[access]` table: how people sign in."""

from condyle.section import Section


class Access(Section):
    pass
