"""The pipeline that every check goes through: source, digests, baseline, verdict, record."""
