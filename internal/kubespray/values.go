package kubespray

import "github.com/spraycan/spraycan/internal/kubespray/jinja"

// item returns the value at a path of keys, and nil where there is none.
func item(value jinja.Value, keys ...string) (jinja.Value, error) {
	for _, key := range keys {
		switch dict := value.(type) {
		case *jinja.Dict:
			value, _ = dict.Get(key)
		case jinja.Mapping:
			var err error
			value, _, err = dict.Lookup(key)
			if err != nil {
				return nil, err
			}
		default:
			value = nil
		}
	}
	return value, nil
}

// keysOf returns a dict's keys as text, and nil for anything else.
func keysOf(value jinja.Value) []string {
	switch dict := value.(type) {
	case *jinja.Dict:
		return texts(dict.Keys())
	case jinja.Mapping:
		return dict.Keys()
	}
	return nil
}

// texts returns a list's items as text. Any other value but null counts as a list of one.
func texts(value jinja.Value) []string {
	items, isList := jinja.AsList(value)
	if !isList && value != nil {
		items = []jinja.Value{value}
	}
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = jinja.Str(item)
	}
	return list
}

// fields reads the items of a dict and keeps the first failure.
type fields struct {
	dict jinja.Value
	err  error
}

func (f *fields) get(keys ...string) jinja.Value {
	value, err := item(f.dict, keys...)
	if f.err == nil {
		f.err = err
	}
	return value
}

// text returns an item as Ansible prints it, and "" for null.
func (f *fields) text(keys ...string) string {
	if value := f.get(keys...); value != nil {
		return jinja.Str(value)
	}
	return ""
}
