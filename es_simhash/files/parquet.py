"""Parquet, in and out. Importing this module is a usage error without the `parquet` extra."""

from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, BinaryIO

from es_simhash.core.records import Record
from es_simhash.errors import UsageError
from es_simhash.files.cells import Rows, cell_text
from es_simhash.files.fields import require_fields
from es_simhash.files.limits import MIB, check_expansion
from es_simhash.files.options import ReadOptions
from es_simhash.files.source import Source, library_errors
from es_simhash.files.tables import Columns

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise UsageError("Parquet needs the `parquet` extra; run: pip install pyarrow") from None

_BATCH_ROWS = 128
_BATCH_SIZE = 16 * MIB
_CONVERSION_ERRORS = (pa.ArrowException, ValueError, TypeError, OverflowError)


class _TypedRow(dict[str, Any]):
    """A row that remembers its file's schema, so that its types can be written back."""

    schema: bytes


class _TimeText(str):
    """A time that Python's types cannot hold. It is written back as it was `stored`."""

    stored: tuple[int, Any]


def read_parquet(source: Source, options: ReadOptions) -> Iterator[Record]:
    # Fields may be paths into nested columns, so they are checked as in JSON.
    return require_fields(_records(source, options), source.name, options.fields)


def _records(source: Source, options: ReadOptions) -> Iterator[Record]:
    name = source.name
    with source.seekable() as file, library_errors(name, "Parquet"):
        table = _opened(file, "ns")
        _check_size(name, table.metadata)
        if _overflows(table, coarser := _opened(file, "us")):
            table = coarser
        columns = Columns(name, table.schema_arrow.names, options)
        schema = table.schema_arrow.remove_metadata().serialize().to_pybytes()
        number = 0
        for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
            source.report_progress()
            for cells in zip(*map(_values, batch.columns), strict=True):
                number += 1
                record = columns.record(cells, f"{name}:{number}")
                if isinstance(record.original, dict):
                    record.original = row = _TypedRow(record.original)
                    row.schema = schema
                yield record


def _opened(file: IO[bytes], int96_unit: str) -> Any:
    return pq.ParquetFile(
        file, buffer_size=MIB, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit
    )


def _overflows(fine: Any, coarse: Any) -> bool:
    """Whether Spark's INT96 times leave the years 1677 to 2262, where nanoseconds wrap round."""
    paths = [column.path for column in fine.schema if column.physical_type == "INT96"]
    batches = (file.iter_batches(columns=paths, use_threads=False) for file in (fine, coarse))
    return bool(paths) and any(
        not nanos.cast(micros.schema, safe=False).equals(micros)
        for nanos, micros in zip(*batches, strict=True)
    )


def _check_size(name: str, metadata: Any) -> None:
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            packed, unpacked = column.total_compressed_size, column.total_uncompressed_size
            check_expansion(name, packed=packed, unpacked=unpacked, remedy="save it uncompressed")


def _values(column: Any) -> Sequence[Any]:
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":
        try:
            column = column.cast(pa.timestamp("us", column.type.tz))
        except pa.ArrowInvalid:  # finer than a datetime can hold
            return [_time_text(time) if time.is_valid else None for time in column]
    return [_value(scalar) for scalar in column]


def _value(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):  # it holds nanoseconds, or a year outside 1 to 9999
        if isinstance(scalar, pa.StructScalar):
            return {name: _value(field) for name, field in scalar.items()}
        if isinstance(scalar, pa.MapScalar):
            return [tuple(_value(pair).values()) for pair in scalar.values]
        if isinstance(scalar, pa.ListScalar):
            return [_value(item) for item in scalar.values]
        if not pa.types.is_temporal(scalar.type):
            raise
        return _time_text(scalar)


def _time_text(time: Any) -> _TimeText:
    text = _TimeText(time.cast(pa.string()).as_py().replace(" ", "T"))
    text.stored = time.value, time.type
    return text


def write_parquet(file: BinaryIO, columns: Sequence[str], spool: Rows) -> None:
    types = _column_types(columns, spool)
    schema = pa.schema((cell_text(name), kind) for name, kind in types.items())
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for rows in spool.batches(_BATCH_SIZE):
            arrays = [_array(_column(rows, name), kind) for name, kind in types.items()]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _column_types(columns: Sequence[str], spool: Rows) -> dict[str, Any]:
    """A type for each column that holds all its values unchanged, or else text."""
    types = dict.fromkeys(columns, pa.null())
    for rows in spool.batches(_BATCH_SIZE):
        schemas = {row.schema for row in rows if isinstance(row, _TypedRow)}
        declared = [field for data in schemas for field in pa.ipc.read_schema(pa.py_buffer(data))]
        named = {field.name for field in declared}
        untyped = [row for row in rows if not isinstance(row, _TypedRow)]
        for name, known in types.items():
            try:
                kinds = [known, _inferred_type(_column(untyped if name in named else rows, name))]
                types[name] = _common_type(kinds + [f.type for f in declared if f.name == name])
            except _CONVERSION_ERRORS:
                types[name] = pa.string()
    for rows in spool.batches(_BATCH_SIZE):
        for name, kind in types.items():
            if not _fits(_column(rows, name), kind):
                types[name] = pa.string()
    return types


def _inferred_type(values: list[Any]) -> Any:
    if {bool, float} <= set(map(type, values)):  # Arrow would turn true into 1.0
        return pa.string()
    return pa.array(values).type


def _common_type(kinds: list[Any]) -> Any:
    schemas = [pa.schema([("column", kind)]) for kind in kinds]
    return pa.unify_schemas(schemas, promote_options="permissive").field(0).type


def _fits(values: list[Any], kind: Any) -> bool:
    """Whether Parquet can store the values as this type. Arrow also has types that it cannot."""
    try:
        pq.write_table(pa.table([_array(values, kind)], ["column"]), pa.MockOutputStream())
    except _CONVERSION_ERRORS:
        return False
    return True


def _column(rows: Sequence[Mapping[str, Any]], name: str) -> list[Any]:
    return [row.get(name) for row in rows]


def _array(values: list[Any], kind: Any) -> Any:
    if kind == pa.string():
        return pa.array([None if value is None else cell_text(value) for value in values], kind)
    try:
        return pa.array(values, kind)
    except _CONVERSION_ERRORS:
        return pa.array(_with_scalars(values), kind)


def _with_scalars(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_scalars(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_with_scalars, value))
    return pa.scalar(*value.stored) if isinstance(value, _TimeText) else value
