"""Writes the fixtures with SciPy and NumPy, so that the readers are tested on others' files."""

import numpy as np
from scipy.io import savemat

# Picture i has the value 10i + 3 row + column.
faces = np.fromfunction(lambda i, r, c: 10 * i + 3 * r + c, (4, 3, 3)).astype(np.uint8)
tfd = {"images": faces, "labs_ex": [4.0, -1, 7, 1], "labs_id": np.int32([90, 5, 7, 90])}
savemat("tfd.mat", tfd, oned_as="column")

cells = np.empty((1, 2), dtype=object)
cells[0, 0], cells[0, 1] = faces[:3].transpose(1, 2, 0), faces[3].astype(float)
names = np.array([["1a", "1b"]], dtype=object)
savemat("umist.mat", {"facedat": cells, "dirnames": names}, do_compression=True)
savemat("umist-flat.mat", {"x": faces.transpose(1, 2, 0), "label": [1, 1, 1, 2]})

columns = faces.reshape(4, 9).T
pairs = {"left_s": columns[:, :2], "right_s": columns[:, 2:], "cat_s": np.int32([3, 1])}
norb = {f"{part}_{name}": pairs[name] for part in ("train", "test") for name in pairs}
savemat("norb_binary.mat", norb, do_compression=True)

table = np.array([[1, 2, 3], [4, 5, 6]])
np.save("fortran-f4.npy", np.asfortranarray(table, dtype="<f4"))
np.save("big-endian-i2.npy", table.astype(">i2"))
np.save("u1.npy", table.astype("u1"))

digits = {"x_trn": np.uint8([[0, 1, 1], [1, 0, 1]]), "x_tst": np.uint8([[1], [0]])}
savemat("digits.mat", digits, do_compression=True)
