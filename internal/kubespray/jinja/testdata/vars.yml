# The variables of the cases in cases.txt.
num: 3
ratio: 1.20
flag: true
unset: null
word: hello
empty: ""
ver: v1.29.3
false_text: "false"
false_word: "False"
digits: "42"
list_text: "[1, 2]"
alias: "{{ num }}"
broken: "{{ nope }}/x"
holds_broken: {a: "{{ nope }}"}
json_text: "{{ nums | to_json }}"
multi: "one\ntwo\n\nthree\n"
nums: [3, 1, 2]
words: [b, A, c, a]
conf: {b: 1, a: {x: [1, 2], y: z}, items: 7}
sums:
  amd64: {1.31.2: aa, 1.30.6: bb, 1.29.10: cc}
typed: {1.17: float, "1.18": text, 20240305: int}
users:
  - {name: ann, age: 30, admin: true, keys: [k1, k2], home: {dir: /a}}
  - {name: bob, age: 25, admin: false, keys: [], home: {dir: /b}}
  - {name: Cy, age: 30, admin: true, keys: [k3], home: {dir: /c}, shell: zsh}
