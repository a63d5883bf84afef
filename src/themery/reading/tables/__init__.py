"""Files whose rows are the documents: CSV, workbooks, JSON, Parquet and lists of lines."""
