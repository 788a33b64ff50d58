"""Writes the table and picture fixtures with NumPy, pandas, PyArrow, openpyxl and Pillow."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

houses = pd.DataFrame(
    {
        "sold": pd.to_datetime(["2024-01-05", "2024-01-05", "2024-01-20", "2024-01-31"]),
        "town": ["Ayr", "Ely", "Ayr", "Rye"],
        "garden": [True, False, False, True],
        "area": [51.125, None, 120.375, 1.234],
        "price": [41000, 62500, 99000, 1250000],
    },
    index=[7, 3, 9, 4],
)
houses.to_csv("houses.csv.gz", compression={"method": "gzip", "mtime": 0})
for packing in ("bz2", "xz"):
    houses.to_csv(f"houses.csv.{packing}")
houses.astype({"town": "category"}).to_parquet("houses.parquet", row_group_size=3)
with pd.ExcelWriter("houses.xlsx") as writer:
    pd.DataFrame({"About": ["Four sales"]}).to_excel(writer, sheet_name="Cover", index=False)
    houses.to_excel(writer, sheet_name="Sales", startrow=2)
    writer.sheets["Sales"]["A1"] = "House sales"
    for row in range(4, 8):
        writer.sheets["Sales"].cell(row, 5).number_format = "0"
        writer.sheets["Sales"].cell(row, 6).number_format = '"$"#,##0'

book = openpyxl.Workbook()
cells = book.worksheets[0]
cells.append(["share", "signed", "typed", "dose", "spoilt"])
cells.append([0.125, 12.5, "1,5", 1.234, 1.5])
cells.append([0.07, 7, "2,25", 2.345, datetime.date(2024, 5, 1)])
cells.append([1, 100, "3", 3.456, 2.5])
for row in range(2, 5):
    cells.cell(row, 1).number_format = "0%"
    cells.cell(row, 2).number_format = '0.0"%"'
book.save("formats.xlsx")

kinds = {
    "decimal": pa.array([Decimal("-1.25"), Decimal("300.10")]),
    "u32": pa.array([4_000_000_000, 1], pa.uint32()),
    "i8": pa.array([-3, None], pa.int8()),
    "f32": pa.array([0.5, -2], pa.float32()),
    "text": pa.array(["1.5", "2"]),
    "list": pa.array([[1, 2], [3]]),
    "day": pa.array([datetime.date(2024, 1, 1)] * 2),
}
pq.write_table(pa.table(kinds), "kinds.parquet", compression="zstd")

moment = datetime.datetime(2024, 1, 31, 18, tzinfo=datetime.UTC)
times = {
    "seconds": pa.array([moment, None], pa.timestamp("s")),
    "zoned": pa.array([moment, None], pa.timestamp("us", "Asia/Tokyo")),
    "nanoseconds": pa.array([moment, None], pa.timestamp("ns")),
    "clock": pa.array([moment.time(), None], pa.time32("ms")),
    "none": pa.nulls(2),
}
pq.write_table(pa.table(times), "times.parquet", store_schema=False)
pq.write_table(pa.table(times), "times-int96.parquet", store_schema=False, use_deprecated_int96_timestamps=True)

x = np.array([[1, 2], [3, 4], [5, 6]], dtype="f4")
np.savez_compressed("arrays.npz", X=x, y=[7, 8, 9], X_test=x[:1], y_test=[0], names=["a", "b"], seed=1)

grey = Image.new("L", (4, 4), 100)
for mode in ("F", "I", "CMYK", "LA"):
    grey.convert(mode).save(f"odd-{mode}.tif")
grey.convert("RGB").save("odd-planes.tif", tiffinfo={284: 2})
