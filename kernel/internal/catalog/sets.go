package catalog

const (
	norb      = "https://cs.nyu.edu/~ylclab/data/norb-v1.0-small/"
	norbTrain = norb + "smallnorb-5x46789x9x18x6x2x96x96-training-"
	norbTest  = norb + "smallnorb-5x01235x9x18x6x2x96x96-testing-"
	mnist     = "https://storage.googleapis.com/cvdf-datasets/mnist/"
	fashion   = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
)

// Sets returns every set: those built in, those that can be downloaded, then the rest. Sizes and
// checksums are those that TensorFlow Datasets pins.
func Sets() []Set {
	return []Set{
		{
			Name: "photographs", Description: "8 photographs from scikit-image",
			Terms: "CC0 or public domain",
		},
		{
			Name: "orl", Description: "400 faces of 40 people",
			Terms: "credit AT&T Laboratories Cambridge",
		},
		{
			Name: "fashion-subset", Description: "10,000 pictures of Fashion-MNIST",
			Terms: "MIT licence",
		},
		{
			Name: "norb", Folder: "smallnorb", Description: "48,600 stereo pairs of toys",
			Terms: "research use; not for sale", Page: norb,
			Mirror: "https://cs.nyu.edu/~yann/data/norb-v1.0-small/",
			Files: []File{
				{norbTrain + "dat.mat.gz", 131896188, "5ffd6272a07d32695ee1082a26a41a93a37aab8c28da047f8c34ed348d214873"},
				{norbTrain + "cat.mat.gz", 348, "2784e542c1922060691090952b6cd6278879a216c90f81476f0f00256d42cdaa"},
				{norbTrain + "info.mat.gz", 71052, "de7eb932ebe7a4ee16217fead60660d0eb3d23632c2f4d1c51f88c501c17bf32"},
				{norbTest + "dat.mat.gz", 130799817, "cf7104eed3e51174d2f65b66d1e5878b9da233b886f161b0d88f4510ba2c7474"},
				{norbTest + "cat.mat.gz", 347, "ecaf6d5bb8c3bc5eab9cf0258f6d2198dd474e016e374836fc097f2e5ff509ff"},
				{norbTest + "info.mat.gz", 10428, "16adf314226327ee006d1a44db8cfef52773c06c829951d5653a9f6f310248a2"},
			},
		},
		{
			Name: "mnist", Folder: "mnist", Description: "70,000 handwritten digits",
			Terms: "credit LeCun, Cortes and Burges",
			Files: []File{
				{mnist + "train-images-idx3-ubyte.gz", 9912422, "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"},
				{mnist + "train-labels-idx1-ubyte.gz", 28881, "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"},
				{mnist + "t10k-images-idx3-ubyte.gz", 1648877, "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"},
				{mnist + "t10k-labels-idx1-ubyte.gz", 4542, "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"},
			},
		},
		{
			Name: "fashion-mnist", Folder: "fashion_mnist", Description: "70,000 pictures of clothes",
			Terms: "MIT licence", Page: "https://github.com/zalandoresearch/fashion-mnist",
			Files: []File{
				{fashion + "train-images-idx3-ubyte.gz", 26421880, "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"},
				{fashion + "train-labels-idx1-ubyte.gz", 29515, "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"},
				{fashion + "t10k-images-idx3-ubyte.gz", 4422102, "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"},
				{fashion + "t10k-labels-idx1-ubyte.gz", 5148, "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"},
			},
		},
		{
			Name: "vanhateren", Folder: "vanhateren", Description: "calibrated natural images",
			Terms: "scientific, non-commercial use", Page: "http://bethgelab.org/datasets/vanhateren/",
		},
		{
			Name: "bsds300", Folder: "bsds300", Description: "300 photographs, a benchmark for patches",
			Terms: "credit Martin, Fowlkes, Tal and Malik",
		},
		{
			Name: "cmu-faces", Folder: "cmu_faces", Description: "624 faces with expressions",
			Terms: "credit Tom Mitchell", Page: "https://doi.org/10.24432/C5JC79",
		},
		{
			Name: "london-faces", Folder: "london_faces", Description: "102 people from five sides",
			Terms: "CC BY 4.0", Page: "https://doi.org/10.6084/m9.figshare.5047666.v5",
		},
		{
			Name: "eth80", Folder: "eth80", Description: "80 objects with masks",
			Terms: "research use",
		},
		{
			Name: "horses", Folder: "weizmann_horses", Description: "327 horses with masks",
			Terms: "research use",
		},
		{
			Name: "tfd", Folder: "tfd", Description: "Toronto Face Database",
			Terms: "not public", Page: "http://aclab.ca/users/josh/TFD.html",
		},
		{
			Name: "umist", Folder: "umist", Description: "20 people turning their heads",
			Terms: "ask its makers",
		},
		{
			Name: "aloi", Folder: "aloi", Description: "1,000 objects with masks",
			Terms: "ask its makers", Page: "http://aloi.science.uva.nl/",
		},
	}
}
