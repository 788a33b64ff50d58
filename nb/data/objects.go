package data

import (
	"cmp"

	"github.com/manymodes/manymodes/internal/formats/picture"
)

// ETH80 reads Leibe and Schiele's ETH-80 from dir/eth80: 41 Views, with Masks, of ten objects in
// each of eight Classes. The objects are the Subjects, numbered class by class, so each fold of
// Fold(k, 5) or Fold(k, 2) holds out the same number of objects from every class.
func ETH80(dir string, options ImageOptions) (Images, error) {
	s := openSet(dir, "eth80")
	defer s.close()
	const name = `((([a-z]+)\d+)-(\d+-\d+))`
	files, groups := s.match(name + `\.png`)
	set := pictureSet{Images: Images{Name: "ETH-80"}, files: files, masks: s.masks(groups[0], name+`-map\.png`)}
	set.Subjects, _ = number(groups[1])
	set.Labels, set.Classes = number(groups[2])
	set.Views, _ = number(groups[3])
	return s.read(set, "pictures named like apple1/apple1-000-000.png", options)
}

// Horses reads Borenstein and Ullman's Weizmann horses, with Masks, from dir/weizmann_horses. They
// are squeezed square, since cropping would cut off heads.
func Horses(dir string, options ImageOptions) (Images, error) {
	s := openSet(dir, "weizmann_horses")
	defer s.close()
	const name = `/(horse\d+)\.(?:png|jpe?g)`
	files, groups := s.match(`(?:horse|rgb)` + name)
	set := pictureSet{Images{Name: "Weizmann horses"}, files, s.masks(groups[0], `(?:mask|figure_ground)`+name), (*picture.Picture).Whole}
	return s.read(set, "pictures named like horse/horse001.png", options)
}

// ALOI reads the Amsterdam Library of Object Images from dir/aloi: pictures such as
// png4/1/1_r0.png or png4/1/1_l1c1.png, and Masks such as mask4/1/1_r0.png or mask4/1/1_c1.png.
// The objects are the Subjects, and each angle or lighting is one of the Views.
func ALOI(dir string, options ImageOptions) (Images, error) {
	s := openSet(dir, "aloi")
	defer s.close()
	files, groups := s.match(`(?:png|grey)\d*/(?:.*/)?(\d+)_((r\d+)|l\d(c\d)|i\d+)\.png`)
	keys := make([]string, len(files))
	for i, object := range groups[0] {
		keys[i] = object + "_" + cmp.Or(groups[2][i], groups[3][i], "c1") // a mask belongs to an angle or a camera
	}
	set := pictureSet{Images: Images{Name: "ALOI"}, files: files, masks: s.masks(keys, `mask\d*/(?:.*/)?(\d+_[rc]\d+)\.png`)}
	set.Subjects, _ = number(groups[0])
	set.Views, _ = number(groups[1])
	return s.read(set, "pictures named like png4/1/1_r0.png", options)
}

// masks returns for each key the file that has it as the pattern's first group, or else the zero file.
func (s *source) masks(keys []string, pattern string) (masks []file) {
	files, groups := s.match(pattern)
	byKey := map[string]file{}
	for i, f := range files {
		byKey[groups[0][i]] = f
	}
	for _, key := range keys {
		masks = append(masks, byKey[key])
	}
	return masks
}
