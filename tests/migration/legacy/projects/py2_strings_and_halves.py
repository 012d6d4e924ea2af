import csv
import json
import os
import StringIO

import tensorflow as tf
from PIL import Image

os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", 0).close()
with open("rows.txt", "w") as rows:
    rows.write("1,2\r\n3\n")
with open("rows.txt", "rb") as rows:
    results = [[len(cell) for cell in line.split(",")] for line in rows]
results.append([len(row) for row in csv.reader(open("rows.txt", "rb"))])
results.append(len(open("rows.txt", "rb").read().split("\n")))
results.append(len(bytearray(open("rows.txt", "rb").read(2))))
os.remove("rows.txt")
picture = StringIO.StringIO()
Image.new("L", (1, 1)).save(picture, format="bmp")
results.append(len(picture.getvalue()))
results.append(tf.train.BytesList(value=["name", picture.getvalue()]).ByteSize())
results += [round(2.5), round(-0.5), round(7) / 2, len(unicode("ab", "utf8"))]
print json.dumps(results)
