package secret

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestRedactHidesCredentialsAndNothingElse(t *testing.T) {
	for url, want := range map[string]string{
		"https://bob:pw@host/a":                     "https://host/a",
		"https://token@host/a":                      "https://host/a",
		"https://bob:123@host/a":                    "https://host/a",
		"https://bob:S/E#C@R?ET@host/a":             "https://host/a",
		"https://host/a?x=1&private_token=T":        "https://host/a?x=1&private_token=…",
		"https://host/a?X-Amz-Signature=T&b=2":      "https://host/a?X-Amz-Signature=…&b=2",
		"https://host/a?auth=T&jwt=T&accessToken=T": "https://host/a?auth=…&jwt=…&accessToken=…",
		"https://host/a?pwd=T&code=hunter2":         "https://host/a?pwd=…&code=…",
		"https://host/a?design=1&key=a/b.tgz":       "https://host/a?design=1&key=a/b.tgz",
		"https://host/a?key=abc.SECRET1":            "https://host/a?key=…",
		"https://host/a?SECRET1aB3dE5fG7hI9jK1lM3":  "https://host/a?…",
		"https://host/a?0a1b2c3d4e5f6a7b8c9d0e":     "https://host/a?0a1b2c3d4e5f6a7b8c9d0e",
		"https://host:5000/a@sha256:ab":             "https://host:5000/a@sha256:ab",
		"https://[2001:db8::a]:5000/@scope/a":       "https://[2001:db8::a]:5000/@scope/a",
		"from http://a:b@one and http://c@two/":     "from http://one and http://two/",
	} {
		assert.Equal(t, want, Redact(url))
	}
}

func TestRedactQueryKeepsOnlyHarmlessValues(t *testing.T) {
	assert.Equal(t, "version=1.2&pwd=REDACTED&x=REDACTED&REDACTED&REDACTED&raw&v=REDACTED",
		RedactQuery("version=1.2&pwd=a&x=b&hunter2&aHVudGVyMg==&raw&v=1;pwd=a"))
}

func TestNames(t *testing.T) {
	check := func(names string, possible, sure bool) {
		for name := range strings.FieldsSeq(names) {
			assert.Equal(t, possible, MayBeName(name), name)
			assert.Equal(t, sure, IsName(name), name)
		}
	}
	check(`password DB_PASSWORD api_token Authorization secret_key client_secret adminPassword db-pass identity.token
		secretKey X-Amz-Security-Token apikey PGPASSWORD authtoken passphrase clientSecret kube_vip_bgp_peerpass
		external_oracle_auth_passphrase cilium_ipsec_key MYSQL_PWD password2 client-key-data`, true, true)
	check("AWSAccessKeyId auth sig X-Amz-Signature X-Amz-Credential pull_secret header", true, false)
	check(`design bypass monkey author username registry key_file token_ttl secretName containerd_registry_auth
		docker_repo_gpgkey proxy_pass key topologyKey existingSecret PWD`, false, false)
}

func TestACredentialIsFoundOnItsLineAndNeverRepeated(t *testing.T) {
	for _, content := range []string{
		"a: b\nauth: {adminPassword: hunter2}",
		"kind: Secret\nstringData: {anything: hunter2}",
		"kind: Secret\ndata: {anything: aHVudGVyMg==}",
		"data:\n  .dockerconfigjson: hunter2",
		"env:\n- {name: DB_PASSWORD, value: hunter2$}",
		"env:\n- {value: hunter2, name: DB_PASSWORD}",
		"a: b\nsecretKey: hunter2",
		"a: b\nclientSecret: hunter2",
		"a: b\npasswords: {ann: hunter2}",
		"a: b\nargs: [--password, hunter2]",
		"a: b\nurl: postgres://me:hunter2@db/shop",
		"post: |\n  kubectl create secret generic a --from-literal=password=hunter2",
		"app.yaml: |\n  password: hunter2\n  a: b",
		"app.toml: |\n  password = \"hunter2\"\n  a = 1",
		"{\n\"accessKey\": \"hunter2\"}",
		"{% if a %}\nexport API_TOKEN='hunter2'",
		"{% if a %}\npassword: hunter2\n{% endif %}",
		"a: {{ b }}\npassword: {{ c | default('hunter2') }}",
		"[db]\npassword = hunter2",
		"#!/bin/sh\ncurl -fsSu me:hunter2 https://a.example",
		"curl https://a.example \\\n  --user me:hunter2",
		"#!/bin/sh\ncurl -H 'Authorization: Bearer hunter2' https://a.example",
		"#!/bin/sh\ndocker login -u me -p hunter2",
		"#!/bin/sh\nhelm repo add a b --password hunter2",
		"#!/bin/sh\n: ${DB_PASSWORD:-hunter2}",
		"<a>\n<password>hunter2</password></a>",
	} {
		found := InFile("file", []byte(content))
		if assert.Len(t, found, 1, content) {
			assert.Equal(t, 2, found[0].Line, content)
			assert.NotContains(t, fmt.Sprint(found), "hunter2")
		}
	}
}

func TestWhatOnlyRefersToACredentialIsNone(t *testing.T) {
	for _, content := range []string{
		"password: ''\ntoken:\nautomountServiceAccountToken: false\nexistingSecret: db\nsecretKey: admin-password",
		"password: '{{ db_password }}'\nupdate_password: on_create\nrepo: ssh://git@example.org/a",
		"password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256",
		"password: {type: string, description: 'like https://me:word@example.org'}",
		"password: demo # not a secret",
		"metadata: {annotations: {example.org/pluginClientSecret: plugin-client-tls}}",
		"clientSecret: a-tls\nvolume: {secretName: a-tls}",
		"kind: Secret\nstringData: {username: me, csrf: '', url: 'https://a.example'}",
		"TOKEN=$(cat token) curl https://$USER:$PASSWORD@example.org --token=\"$TOKEN\" --from-file=password=./a",
		"login(password=dict(type='str'), token=token)",
		"curl -u \"$USER:$PASSWORD\" https://a.example",
		"Its first line is -----BEGIN PRIVATE KEY----- and so on.",
	} {
		assert.Empty(t, InFile("file", []byte(content)), content)
	}
}

func TestATemplateMayReferToACredentialButNotSpellItOut(t *testing.T) {
	for template, underSecretName := range map[string]bool{
		"https://{{ user }}:hunter2@a.example":                       false,
		"https://me:hunter2@{{ host }}":                              false,
		"https://{{ host }}/?token=hunter2":                          false,
		"{{ own | default('https://me:hunter2@a.example') }}":        false,
		"Basic {{ 'me:hunter2' | b64encode }}":                       true,
		"--set a={{ a }},azure.clientSecret=hunter2":                 false,
		"--set a={{ a }} --set=tls.ca.key='LS0tLS1CRUdJTiBS'":        false,
		"{{ '--set a.password=hunter2' if a else '' }}":              false,
		"{{ dict(password='hunter2') }}":                             false,
		"--repository=https://{{ user }}:hunter2@a.example":          false,
		"https://hunter2@{{ host }}":                                 false,
		"{{ a }} --helm-set=azure.clientSecret=hunter2":              false,
		"--set a.token={% if a %}hunter2{% else %}false{% endif %}":  false,
		"{{ a }} --token=hunter2":                                    false,
		`{{ a }} --set-json 'azure={"clientSecret":"hunter2"}'`:      false,
		"{{ [{'header': {'Authorization': 'Bearer hunter2'}}] }}":    false,
		"{% if a %}[{'password': 'hunter2'}]{% else %}[]{% endif %}": false,
		"{{ token | default('abc') }}":                               false,
		"{{ lookup('env', 'API_TOKEN') | d('abc', true) }}":          false,
		"{{ token or 'abc' }}":                                       false,
		"Bearer {{ a | default('abc') }}":                            true,
		"https://me:{{ a | default('abc') }}@a.example":              false,
		"--set a.password={{ a if b else 'abc' }}":                   false,
	} {
		assert.True(t, InTemplate(template, underSecretName), template)
	}
	for template, underSecretName := range map[string]bool{
		"https://me:{{ word }}@a.example":                                       false,
		"https://{{user}}:{{word}}@a.example/?token={{ token }}&a=b":            false,
		"Basic {{ vault_login }}":                                               true,
		"Basic {{ (user ~ ':' ~ logins['password']) | b64encode }}":             true,
		"{{ lookup('env', 'WORD') }}":                                           true,
		"{{ token | default('') }}":                                             true,
		"--set azure.clientSecret='{{ word }}',a=b --set tls.ca.key={{ k }}":    false,
		"--set tolerations[0].key=a,tls.existingSecret=b,c.token=false {{ d }}": false,
		"{{ a }} --set image.pullSecret=regcred,nodeSelector.key=a":             false,
		"{{ a }} --set-file a.token=/etc/token --set b.token=$TOKEN":            false,
		"{{ '--set a.password=' ~ word ~ ' --set b.token='~token~' -v' }}":      false,
		"{{ '--set a.password=%s' | format(word) }}":                            false,
		"{{ 'https://%s:%s@a.example' | format(user, word) }}":                  false,
		"{{ a if token == 'none' else dict(password=word) }}":                   false,
		"--set a.token={% if a %}true{% else %}false{% endif %}":                false,
		"{{ a }} --helm-set-file a.token=/etc/token --set b.token=$K8S_TOKEN":   false,
		"{{ '--set a.token=%(t)s' % d }} {{ '--set b.token={t}'.format(t=t) }}": false,
		"{{ {'pullSecret': 'regcred'} }}":                                       false,
		"oci://{{ chart }}:v1@sha256:0a":                                        false,
		`{{ a }} --set-json 'azure={"clientSecret":"{{ word }}"}'`:              false,
		"{{ [{'header': {'Authorization': 'Bearer ' ~ token}}] }}":              false,
	} {
		assert.False(t, InTemplate(template, underSecretName), template)
	}
}

func TestEveryEntryOfASecretIsOneUnlessItIsKnownToBePublic(t *testing.T) {
	const start = "kind: Secret\nmetadata: {name: a}\nstringData:\n  "
	for _, entry := range []string{
		"auth: |\n    a:hunter2\n    b:hunter2",
		"tokens.csv: |\n    hunter2,admin,1\n    hunter3,bob,2",
		"keyring: |\n    [client.admin]\n    key = AQBxyzabcdefghijklmnopqrstuvwABCDEFG1w==",
		"webhook: https://chat.example/hooks/hunter2",
		"slack_url: https://hooks.slack.com/services/T0/B0/hunter2",
		`DATABASE_URL: "root:hunter2@tcp(db)/x"`,
		`redis.conf: "user a on >hunter2"`,
		"a.json: hunter2",
		"foo: hunter2\n{{ labels | to_yaml }}",
		"{{ more | to_yaml }}\n  foo: hunter2\n---\nkind: Service\n{{ a }}",
	} {
		assert.Len(t, InFile("file", []byte(start+entry)), 1, entry)
	}
	for _, entry := range []string{
		"alertmanager.yaml: |\n    route:\n      receiver: a",
		"grafana.ini: |\n    [date_formats]\n    default_timezone = UTC",
		"issuer: https://a.example",
		"chain: |\n    -----BEGIN CERTIFICATE-----\n    AAAA\n    -----END CERTIFICATE-----",
		"foo: {{ foo }}\n{{ labels | to_yaml }}",
	} {
		assert.Empty(t, InFile("file", []byte(start+entry)), entry)
	}
}

func TestVariablesAreJudgedAsAnsibleReadsThem(t *testing.T) {
	count := func(vars string) int {
		var node yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(vars), &node))
		return len(InYAML(&node))
	}
	for _, vars := range []string{
		`kube_vip_bgppeers: ["10.0.0.1:65000:hunter2:false"]`,
		`adminPassword: "$ecret"`,
		`adminPassword: "Pa$(s)w0rd"`,
		`adminPassword: "/Zq8hunter2"`,
		"db_password_prod: hunter",
		"db_password_east: Zq8hunter2",
		"password: {prod: hunter}",
		"password: {east: Zq8hunter2}",
		"secret_key_base: hunter",
		`cs: "Server=a;User Id=b;Password=hunter2;"`,
		`http_proxy: "u:hunter2@proxy:3128"`,
		`flags: "--set env[0].name=DB_PASSWORD --set env[0].value=hunter2"`,
	} {
		assert.Equal(t, 1, count(vars), vars)
	}
	for _, vars := range []string{
		`kube_vip_bgppeers: ["10.0.0.1:65000::false", "10.0.0.2:65000:{{ word }}:false"]`,
		`env: [{name: DB_PASSWORD, value: "$(OTHER)"}, {name: API_TOKEN, value: $TOKEN}]`,
		`adminPassword: "{{ word }}$a"`,
		"{token: /var/run/secrets/token, password_file: Words2.txt, password_min_length: 12, token_ttl: 24h0m0s}",
		"{clientSecret: {name: a, key: client-secret}, privateKey: {algorithm: RSA}}",
		"{accessKey: AWS_ACCESS_KEY_ID, secretKey: AWS_SECRET_ACCESS_KEY}",
		"{image: 'a:v1@sha256:12ab', member: 'user:me@example.org'}",
	} {
		assert.Zero(t, count(vars), vars)
	}
}

func TestFormsOfSettingsAndCommands(t *testing.T) {
	for name, content := range map[string]string{
		"a.toml": `password = "%hunter2"`,
		"a.conf": "password = correct horse hunter2",
		"a.sql":  "CREATE USER a WITH PASSWORD 'hunter2';",
		"b.sql":  "ALTER USER 'a'@'%' IDENTIFIED BY 'hunter2';",
		"a.sh":   "kubectl create secret generic a --from-literal=foo=hunter2 --from-literal=user=me",
		".env":   "DEBUG=1\nSTRIPE_KEY_EU=hunter2",
	} {
		assert.Len(t, InFile(name, []byte(content)), 1, content)
	}
	for _, content := range []string{
		"Pass the bearer with --token when you log in.",
		"Use --token to pass it.",
		"kubectl create configmap a --from-literal=foo=bar",
		`kubectl create secret generic a --from-literal=foo="$FOO" --from-literal=bar=<yours>`,
	} {
		assert.Empty(t, InFile("README.md", []byte(content)), content)
	}
}

func TestAnEncodedPasswordIsSpelledOutToo(t *testing.T) {
	const template = "https://u:{{ 'p@ss' | urlencode }}@a.example/runc"
	assert.True(t, InTemplate(template, false))
	assert.Equal(t, "https://a.example/runc", TemplateWithoutCredentials(template))
	const referring = "https://u:{{ word | urlencode }}@a.example/runc"
	assert.Equal(t, referring, TemplateWithoutCredentials(referring))
}

func TestAVersionOrAHostIsNoSecretVariable(t *testing.T) {
	for name, value := range map[string]string{
		"vault_repo_secret": "abcdefg", "vault_nexus_key": "abcdefg", "vault_entitlement": "abcdefg",
		"vault_part": "Zq8hunter2Xy",
	} {
		assert.True(t, MayBeVariable(name, value), name)
	}
	for name, value := range map[string]string{
		"kube_version": "1.34.1", "registry_host": "Reg1.corp:5000", "container_manager": "containerd",
		"a_image_tag": "0a1b2c3d4e5f6a7b8c9d0e", "docker_repo_key": "https://a.example/gpg",
	} {
		assert.False(t, MayBeVariable(name, value), name)
	}
}
