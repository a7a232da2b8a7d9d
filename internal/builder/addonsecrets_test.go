package builder

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACredentialIsNamedByLineAndNeverRepeated(t *testing.T) {
	for _, content := range []string{
		"a: b\nauth: {adminPassword: hunter2}",
		"kind: Secret\r\nstringData: {api-token: hunter2}",
		"data:\n  .dockerconfigjson: hunter2",
		"env:\n- {name: DB_PASSWORD, value: hunter2$}",
		"a: b\nsecretKey: hunter2",
		"a: b\nurl: postgres://me:hunter2@db/shop",
		"post: |\n  kubectl create secret generic a --from-literal=password=hunter2",
		"{\n\"accessKey\": \"hunter2\"}",
		"{% if a %}\nexport API_TOKEN='hunter2'",
	} {
		err := checkSecrets("file", []byte(content), true)
		if assert.ErrorContains(t, err, "file:2: ", content) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestWhatOnlyRefersToACredentialTravels(t *testing.T) {
	for _, content := range []string{
		"password: ''\ntoken:\nautomountServiceAccountToken: false\nexistingSecret: db\nsecretKey: admin-password",
		"password: '{{ db_password }}'\nupdate_password: on_create\nrepo: ssh://git@example.org/a",
		"password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256",
		"password: {type: string, description: 'like https://me:word@example.org'}",
		"password: demo # not a secret",
		"TOKEN=$(cat token) curl https://$USER:$PASSWORD@example.org --token=\"$TOKEN\" --from-file=password=./a",
		"login(password=dict(type='str'), token=token)",
	} {
		assert.NoError(t, checkSecrets("file", []byte(content), true), content)
	}
}
