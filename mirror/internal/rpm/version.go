package rpm

import (
	"cmp"
	"strings"
)

// evr is an epoch, a version and a release. In a dependency the release may be empty.
type evr struct{ epoch, version, release string }

func parseEVR(s string) evr {
	var v evr
	if epoch, rest, ok := strings.Cut(s, ":"); ok && strings.Trim(epoch, "0123456789") == "" {
		v.epoch = strings.TrimLeft(epoch, "0")
		s = rest
	}
	if i := strings.LastIndexByte(s, '-'); i >= 0 {
		v.release = s[i+1:]
		s = s[:i]
	}
	v.version = s
	return v
}

func (v evr) String() string {
	s := v.version
	if v.epoch != "" {
		s = v.epoch + ":" + s
	}
	if v.release != "" {
		s += "-" + v.release
	}
	return s
}

// compare ignores the releases unless both sides have one.
func (v evr) compare(other evr) int {
	order := cmp.Or(compareNumbers(v.epoch, other.epoch), compareVersions(v.version, other.version))
	if order != 0 || v.release == "" || other.release == "" {
		return order
	}
	return compareVersions(v.release, other.release)
}

// The kinds of segment in a version, in the order in which they sort.
const (
	segmentTilde = iota
	segmentEnd
	segmentCaret
	segmentLetters
	segmentDigits
)

// compareVersions orders two versions, or two releases, as rpm does.
func compareVersions(a, b string) int {
	for a != b {
		kindA, segmentA, restA := nextSegment(a)
		kindB, segmentB, restB := nextSegment(b)
		order := cmp.Compare(kindA, kindB)
		switch {
		case order == 0 && kindA == segmentDigits:
			order = compareNumbers(segmentA, segmentB)
		case order == 0:
			order = strings.Compare(segmentA, segmentB)
		}
		if order != 0 {
			return order
		}
		a = restA
		b = restB
	}
	return 0
}

func nextSegment(s string) (kind int, segment, rest string) {
	for s != "" && kindOf(s[0]) == segmentEnd {
		s = s[1:]
	}
	if s == "" {
		return segmentEnd, "", ""
	}
	kind = kindOf(s[0])
	end := 1
	for kind >= segmentLetters && end < len(s) && kindOf(s[end]) == kind {
		end++
	}
	return kind, s[:end], s[end:]
}

// kindOf gives segmentEnd for a byte that only separates.
func kindOf(c byte) int {
	switch {
	case '0' <= c && c <= '9':
		return segmentDigits
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z':
		return segmentLetters
	case c == '~':
		return segmentTilde
	case c == '^':
		return segmentCaret
	}
	return segmentEnd
}

// compareNumbers orders strings of digits of any length.
func compareNumbers(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
