package jinja

// Value is a Python value as Ansible holds it. Its dynamic type is one of nil,
// bool, int64, float64, string, [Unsafe], [Verbatim], []Value, [Tuple], *[Dict],
// [Undefined] or a [Mapping]. Read strings with [AsString], as three types hold them.
//
// Rendering never changes a value that a [Scope] supplies, and results may share
// memory with such values: treat both as read-only.
type Value = any

// Unsafe is a string that is never rendered as a template, such as YAML's !unsafe.
type Unsafe string

// Verbatim is the result of a filter such as string or to_json. Printed alone it
// stays a string even when it looks like a list, a dict or a bool.
type Verbatim string

// Tuple is Python's tuple.
type Tuple []Value

// Undefined stands for a missing variable, attribute or item. Its attributes and
// items are undefined too; nearly any other use of it is an [*UndefinedError].
type Undefined struct {
	// Name is the missing variable, or "" for an attribute or an item.
	Name string
	// Hint says what is missing, where Name does not.
	Hint string
	// Cause is the scope's error, if the variable is undefined because its own value is.
	Cause error
	// blank marks the result of an inline if without else, which prints as
	// nothing and is false instead of failing.
	blank bool
}

// Mapping is a read-only dict whose values are computed on demand, such as
// hostvars. An [*UndefinedError] from Lookup makes that item undefined.
type Mapping interface {
	Lookup(key string) (Value, bool, error)
	Keys() []string
}

// AsString returns the text of a string, an [Unsafe] or a [Verbatim].
func AsString(v Value) (string, bool) {
	switch s := v.(type) {
	case string:
		return s, true
	case Unsafe:
		return string(s), true
	case Verbatim:
		return string(s), true
	}
	return "", false
}

// AsList returns the items of a list or a [Tuple].
func AsList(v Value) ([]Value, bool) {
	switch l := v.(type) {
	case []Value:
		return l, true
	case Tuple:
		return l, true
	case *mutableList:
		return l.items, true
	}
	return nil, false
}

// Strings returns a list of the given strings.
func Strings(items []string) []Value {
	list := make([]Value, len(items))
	for i, s := range items {
		list[i] = s
	}
	return list
}

// Truthy is Python's bool(v): "false" and "0" are true. [Undefined] is false.
func Truthy(v Value) bool {
	switch x := v.(type) {
	case nil, Undefined:
		return false
	case bool:
		return x
	case int64:
		return x != 0
	case float64:
		return x != 0
	case *Dict:
		return x.Len() > 0
	case Mapping:
		return len(x.Keys()) > 0
	}
	if s, ok := AsString(v); ok {
		return s != ""
	}
	if l, ok := AsList(v); ok {
		return len(l) > 0
	}
	return true
}

// TypeName is the name of v's Python type: str, int, list, NoneType and so on.
func TypeName(v Value) string {
	switch v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64:
		return "int"
	case float64:
		return "float"
	case string, Unsafe, Verbatim:
		return "str"
	case []Value, *mutableList:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict, Mapping:
		return "dict"
	case Undefined:
		return "AnsibleUndefined"
	}
	return "object"
}
