"""Opens a workbook with its text on disk. openpyxl alone would hold all of it in memory."""

from array import array
from typing import IO

from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from metaindex.formats.io.xml import iter_records

ROOT, ITEM, RUN, TEXT = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("sst", "si", "r", "t"))


class StringsOnDisk:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._offsets = array("q", [0])

    def append(self, text: str) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(text.encode()))

    def __getitem__(self, index: int) -> str:
        start, end = self._offsets[index], self._offsets[index + 1]
        self._file.seek(start)
        return self._file.read(end - start).decode()


class LeanReader(ExcelReader):
    def __init__(self, workbook: IO[bytes], name: str, scratch: IO[bytes]) -> None:
        super().__init__(workbook, read_only=True, data_only=True, keep_links=False)
        self._name = name
        self._strings = StringsOnDisk(scratch)

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as stream:
            for item in iter_records(stream, self._name, [ROOT], [ITEM]):
                # Text elsewhere in an item is a guide to pronunciation.
                runs = (item, *item.iterchildren(RUN))
                self._strings.append("".join(run.findtext(TEXT) or "" for run in runs))
        self.shared_strings = self._strings  # type: ignore[assignment]
