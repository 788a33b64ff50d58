// Package data supplies what the notebooks learn from.
//
//   - Generators: [Synthetic], the SFNN paper's three problems with their true densities, and [Toy].
//   - Sets built into the package: [Photographs], [EmbeddedFashion], [EmbeddedMNIST], [ORL] and [ExampleTable].
//   - Readers of sets under a data folder, such as [VanHateren], [NORB] and [CMUFaces].
//   - Readers of your own files: [ReadTable], [ReadImages] and [ReadPhotos]. Package nb/data/tables
//     adds Excel workbooks and Parquet.
//   - Tables as numbers: [Table.Select] or [Table.SelectWith], and [Table.Code].
//   - Preparation: [Photos.Patches], [FitWhitener], and the methods of [Images].
//
// Data is a gonum matrix with one case a row. Pictures are rows laid out by a learn.Shape, with
// values in [0, 1]. Every set has a Name, for tables and figures, and survives encoding/gob.
//
// A set's reader takes the data folder and looks in the set's own folder below it, where zip
// archives are read in place. If the set is not there, or the data folder is "", the error matches
// fs.ErrNotExist, so that a caller can fall back on a built-in set. The error for a damaged set
// names the file, and does not match.
package data
