"""The suffixes that promise a kind of file. An output whose name has one gets that kind, or is refused."""

import os

_BY_KIND = {
    "pictures": "png svg gif jpg jpeg jpe jxl bmp tif tiff webp avif heic ico pbm pgm ppm pnm tga psd eps ps emf wmf",
    "films and sound": "apng mp4 m4v mov avi mkv webm mpg mpeg mp3 wav ogg flac",
    "documents": "pdf html htm xhtml md rst tex rtf doc docx odt ppt pptx odp epub ipynb",
    "tables": "csv tsv xls xlsx xlsm ods parquet pq arrow feather orc avro db sqlite sqlite3 duckdb sql",
    "records": "json jsonl ndjson xml yaml yml toml ini msgpack cbor bson pb",
    "arrays": "npy npz bin raw h5 hdf hdf5 nc zarr mat mtx fits rds rdata",
    "objects": "pkl pickle joblib pt pth ckpt safetensors onnx tfrecord tfrecords",
    "archives": "gz gzip bz2 xz lz4 lzma br zst zstd zip 7z rar tar tgz tbz2 txz",
    "models and games": "dzn mzn fzn param essence eprime lp asp mps cnf dimacs opb smt2 xcsp fen epd pgn",
}
_WELL_KNOWN = frozenset(f".{name}" for names in _BY_KIND.values() for name in names.split())
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}  # as fsspec names them


def compression_of(path: str) -> str | None:
    return _COMPRESSIONS.get(os.path.splitext(path)[1].lower())


def split_suffix(path: str) -> tuple[str, str, str]:
    """The stem, the suffix that names the format, and the one that names a compression. Either may be empty."""
    rest, compression = os.path.splitext(path) if compression_of(path) else (path, "")
    return *os.path.splitext(rest), compression


def suffix_of(path: str | None) -> str:
    """The one that names the format, in lower case and with its dot."""
    return split_suffix(path or "")[1].lower()


def well_known_suffix(path: str | None) -> str | None:
    """None for a name that promises nothing, such as `a.txt` or `run.7`."""
    return suffix if (suffix := suffix_of(path)) in _WELL_KNOWN else None
