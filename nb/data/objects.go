package data

import (
	"cmp"
	"errors"

	"github.com/manymodes/manymodes/internal/formats/picture"
)

// ETH80 reads Leibe and Schiele's ETH-80 from dir/eth80: 41 Views, with Masks, of ten objects in
// each of eight Classes. The objects are the Subjects, numbered class by class, so each fold of
// Fold(k, 5) or Fold(k, 2) holds out the same number of objects from every class.
func ETH80(dir string, options ImageOptions) (Images, error) {
	s, err := openSet(dir, "eth80")
	if err != nil {
		return Images{}, err
	}
	defer s.close()
	const name = `((([a-z]+)\d+)-(\d+-\d+))`
	files, groups := s.match(name + `\.png`)
	if len(files) == 0 {
		return Images{}, s.lacks("pictures named like apple1/apple1-000-000.png")
	}
	set := pictureSet{Images: Images{Name: "ETH-80"}, files: files}
	set.Subjects, _ = number(column(groups, 1))
	set.Labels, set.Classes = number(column(groups, 2))
	set.Views, _ = number(column(groups, 3))
	if set.masks, err = s.masksFor(files, column(groups, 0), name+`-map\.png`); err != nil {
		return Images{}, err
	}
	return set.read(options)
}

// Horses reads Borenstein and Ullman's Weizmann horses, with Masks, from dir/weizmann_horses. They
// are squeezed square, since cropping would cut off heads.
func Horses(dir string, options ImageOptions) (Images, error) {
	s, err := openSet(dir, "weizmann_horses")
	if err != nil {
		return Images{}, err
	}
	defer s.close()
	const name = `/(horse\d+)\.(?:png|jpe?g)`
	files, groups := s.match(`(?:horse|rgb)` + name)
	if len(files) == 0 {
		return Images{}, s.lacks("pictures named like horse/horse001.png")
	}
	set := pictureSet{Images: Images{Name: "Weizmann horses"}, files: files, crop: (*picture.Picture).Whole}
	if set.masks, err = s.masksFor(files, column(groups, 0), `(?:mask|figure_ground)`+name); err != nil {
		return Images{}, err
	}
	return set.read(options)
}

// ALOI reads the Amsterdam Library of Object Images from dir/aloi: pictures such as
// png4/1/1_r0.png or png4/1/1_l1c1.png, and Masks such as mask4/1/1_r0.png or mask4/1/1_c1.png.
// The objects are the Subjects, and each angle or lighting is one of the Views.
func ALOI(dir string, options ImageOptions) (Images, error) {
	s, err := openSet(dir, "aloi")
	if err != nil {
		return Images{}, err
	}
	defer s.close()
	files, groups := s.match(`(?:png|grey)\d*/(?:.*/)?(\d+)_((r\d+)|l\d(c\d)|i\d+)\.png`)
	if len(files) == 0 {
		return Images{}, s.lacks("pictures named like png4/1/1_r0.png")
	}
	set := pictureSet{Images: Images{Name: "ALOI"}, files: files}
	set.Subjects, _ = number(column(groups, 0))
	set.Views, _ = number(column(groups, 1))
	keys := make([]string, len(files))
	for i, g := range groups {
		keys[i] = g[0] + "_" + cmp.Or(g[2], g[3], "c1") // a mask belongs to an angle or a camera
	}
	if set.masks, err = s.masksFor(files, keys, `mask\d*/(?:.*/)?(\d+_[rc]\d+)\.png`); err != nil {
		return Images{}, err
	}
	return set.read(options)
}

// masksFor finds each picture's mask: the file whose first group in the pattern is its key.
func (s *source) masksFor(pictures []file, keys []string, pattern string) ([]file, error) {
	files, groups := s.match(pattern)
	byKey := map[string]file{}
	for i, f := range files {
		byKey[groups[i][0]] = f
	}
	masks := make([]file, len(pictures))
	for i, key := range keys {
		var found bool
		if masks[i], found = byKey[key]; !found {
			return nil, pictures[i].fail(errors.New("it has no mask; put the set's masks beside its pictures"))
		}
	}
	return masks, nil
}
