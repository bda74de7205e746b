"""Tables as ARFF, Weka's format, which openSMILE writes under any file name."""

import re

from affectbench.base.errors import Refused
from affectbench.tables.delimited import count_line_ends, read_rows, utf8_head
from affectbench.tables.limits import Limits
from affectbench.tables.table import Table

ARFF_START = re.compile(rb"(?i)(\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\s")
_DATA = re.compile(rb"(?i)[\r\n][ \t]*@data\b")
_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+(?:'([^']+)'|"([^"]+)"|([^\s{]+))""")


def read_arff(name: str, content: bytes, limits: Limits) -> Table:
    """The attributes are the columns, and `?` is an empty cell."""
    utf8_head(name, content)
    data = _DATA.search(content)
    head, body = (content[: data.end()], content[data.end() :]) if data else (b"", b"")
    header_line = count_line_ends(head) + 1
    limits.check_shape(name, header_line, 1)
    attributes = filter(None, map(_ATTRIBUTE.match, head.decode("utf-8-sig").splitlines()))
    if not (header := ["".join(attribute.groups("")) for attribute in attributes]):
        raise Refused(f"{name} is an ARFF file that lacks its @attribute lines or @data. Write it again.")
    if re.match(rb"\s*\{", body):
        raise Refused(f"{name} is a sparse ARFF file. Save it with every value written out.")

    if b"%" in body:
        body = re.sub(rb"(?<=[\r\n])%[^\r\n]*", b"", body)
    if b"\\" in body:
        body = re.sub(rb"\\(['\\])", lambda escaped: b"''" if escaped[1] == b"'" else b"\\", body)
    body = re.sub(rb"\?(?:(?<=,\?)|(?<=, \?))(?= *(?:[,\r\n]|\Z))", b"", body)
    quote = "'" if b"'" in body else '"'
    # Blank lines stand in for the head, so that each row keeps its line number.
    rows = b"\n" * (header_line - 1) + body
    return read_rows(name, rows, (header_line, header), limits, separator=",", quote=quote)
