"""Text in any encoding, turned into UTF-8."""

BAD_BYTES = (
    "holds bytes that are not valid in the file's encoding; "
    "mend them, or name the right encoding with --encoding"
)
