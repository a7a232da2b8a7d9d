package environment

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// kubeconfig has the fields that kubeadm and kubespray write. None names a program or a file.
type kubeconfig struct {
	APIVersion     string   `yaml:"apiVersion"`
	Kind           string   `yaml:"kind"`
	CurrentContext string   `yaml:"current-context"`
	Preferences    struct{} `yaml:"preferences"`
	Clusters       []struct {
		Name    string `yaml:"name"`
		Cluster struct {
			Server     string `yaml:"server"`
			ServerName string `yaml:"tls-server-name,omitempty"`
			CA         string `yaml:"certificate-authority-data,omitempty"`
		} `yaml:"cluster"`
	} `yaml:"clusters"`
	Contexts []struct {
		Name    string `yaml:"name"`
		Context struct {
			Cluster   string `yaml:"cluster"`
			User      string `yaml:"user"`
			Namespace string `yaml:"namespace,omitempty"`
		} `yaml:"context"`
	} `yaml:"contexts"`
	Users []struct {
		Name string `yaml:"name"`
		User struct {
			Certificate string `yaml:"client-certificate-data,omitempty"`
			Key         string `yaml:"client-key-data,omitempty"`
			Token       string `yaml:"token,omitempty"`
		} `yaml:"user"`
	} `yaml:"users"`
}

// plainKubeconfig writes a kubeconfig anew, if it has only those fields. An exec plugin would have
// kubectl run a program, and a tokenFile would have it send a file away.
func plainKubeconfig(data []byte) ([]byte, bool) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	var config kubeconfig
	if decoder.Decode(&config) != nil {
		return nil, false
	}
	plain, err := yaml.Marshal(config)
	return plain, err == nil
}
