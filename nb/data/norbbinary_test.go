package data

import "testing"

func TestNORBBinary(t *testing.T) {
	train, test, err := NORBBinary(tree{"norb_binary/norb_binary.mat": fixture("norb_binary.mat")}.write(t), ImageOptions{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the labels", [][]int{train.Labels, test.Labels}, [][]int{{1, 0}, {1, 0}})
	levels(t, "the second pair", train.Pixels.RawRowView(1), 10, 11, 12, 13, 14, 15, 16, 17, 18, 30, 31, 32, 33, 34, 35, 36, 37, 38)
	_, _, err = NORBBinary(tree{"norb_binary/other.mat": fixture("tfd.mat")}.write(t), ImageOptions{})
	refused(t, err, "train_left_s")
}
