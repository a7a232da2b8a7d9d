package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The numbers of YAML 1.1: a float needs a dot, and its exponent a sign.
var (
	intPattern   = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
)

// timestampPattern matches what YAML 1.1 takes for a date, with any time after it.
var timestampPattern = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)$|^(\d{4}-\d\d?-\d\d?)(?:[Tt]|[ \t]+)(\d\d?:\d\d:\d\d)` +
	`(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?$`)

// ScalarType is what YAML 1.1 takes an unquoted scalar for.
type ScalarType int

// The types of an unquoted scalar.
const (
	String ScalarType = iota
	Null
	Bool
	Int
	Float
	Timestamp
	// Reserved is << and =, which have a meaning only as keys.
	Reserved
)

// Resolve returns the type and the value of an unquoted scalar, as Ansible reads it.
// The value is nil, a bool, an int64 or a float64, or else the text itself.
func Resolve(text string) (ScalarType, any) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return Bool, true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return Bool, false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return Float, math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return Float, math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return Float, math.NaN()
	case "<<", "=":
		return Reserved, text
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(text[0])): // This spares most text the patterns.
		return String, text
	case intPattern.MatchString(text):
		return Int, parseInt(text)
	case floatPattern.MatchString(text):
		return Float, parseFloat(text)
	case timestampPattern.MatchString(text):
		return Timestamp, text
	}
	return String, text
}

// TypeOf returns the type of an unquoted scalar. Text of any type but [String] needs quotes to stay text.
func TypeOf(text string) ScalarType {
	scalarType, _ := Resolve(text)
	return scalarType
}

// ReadPlain returns the value of an unquoted scalar, or the reason why Ansible refuses it.
//
//nolint:staticcheck // Ansible is a name, and starts with a capital.
func ReadPlain(text string) (any, error) {
	scalarType, value := Resolve(text)
	switch {
	case scalarType == Reserved:
		return nil, fmt.Errorf("Ansible cannot read %s as a value", text)
	case scalarType == Int && slices.Contains([]string{"0x", "0b"}, strings.Trim(text, "+-_")):
		return nil, errors.New("Ansible takes the value for a number, and it has no digits")
	case scalarType == Timestamp && !isRealDate(text):
		return nil, errors.New("Ansible takes the value for a date, and there is no such date")
	}
	return value, nil
}

func isRealDate(timestamp string) bool {
	match := timestampPattern.FindStringSubmatch(timestamp)
	date := cmp.Or(match[1], match[2])
	clock := cmp.Or(match[3], "00:00:00")
	moment, err := time.Parse("2006-1-2 15:04:05", date+" "+clock)
	return err == nil && moment.Year() != 0
}

// FormatFloat writes a float with a dot, without which YAML 1.1 reads an integer or a string.
func FormatFloat(f float64) string {
	s := strconv.FormatFloat(f, 'f', -1, 64)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.NewReplacer("NaN", ".nan", "Inf", ".inf").Replace(s)
	case !strings.Contains(s, "."):
		return s + ".0"
	}
	return s
}

// parseInt leaves a number beyond 64 bits as its text, which prints the same.
func parseInt(text string) any {
	if strings.Contains(text, ":") {
		return int64(parseFloat(text))
	}
	number, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 0, 64)
	if err != nil {
		return text
	}
	return number
}

// parseFloat also reads base 60, where 1:30 is 90.
func parseFloat(text string) float64 {
	total := 0.0
	for part := range strings.SplitSeq(strings.TrimLeft(strings.ReplaceAll(text, "_", ""), "+-"), ":") {
		number, _ := strconv.ParseFloat(part, 64) // Out of range is infinity, as in Python.
		total = total*60 + number
	}
	if strings.HasPrefix(text, "-") {
		return -total
	}
	return total
}
