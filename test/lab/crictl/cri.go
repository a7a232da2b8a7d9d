package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"

	"google.golang.org/protobuf/encoding/protowire"
)

// kind describes pods or containers in the runtime.v1 API. In both, field 1 is the identifier,
// and field 1 of the metadata is the name.
type kind struct {
	noun, listMethod string
	metadata         protowire.Number
}

func pods() kind       { return kind{"PodSandbox", "ListPodSandbox", 2} }
func containers() kind { return kind{"Container", "ListContainers", 3} }

func (k kind) list(name *regexp.Regexp) ([]string, error) {
	answer, err := call(k.listMethod, nil)
	var ids []string
	for _, item := range fields(answer, 1) {
		if name.Match(field(field(item, k.metadata), 1)) {
			ids = append(ids, string(field(item, 1)))
		}
	}
	return ids, err
}

func (k kind) each(ids []string, verbs ...string) error {
	for _, id := range ids {
		request := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), id)
		for _, verb := range verbs {
			if _, err := call(verb+k.noun, request); err != nil {
				return err
			}
		}
	}
	return nil
}

// call makes one gRPC call to containerd.
func call(method string, message []byte) ([]byte, error) {
	const frameHeader = 5 // a flag for compression, and the length
	transport := &http.Transport{
		Protocols: new(http.Protocols),
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", "/run/containerd/containerd.sock")
		},
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	response, err := (&http.Client{Transport: transport}).Post("http://localhost/runtime.v1.RuntimeService/"+method, "application/grpc", bytes.NewReader(frame))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.Trailer.Get("Grpc-Status") != "0" || len(body) < frameHeader {
		return nil, fmt.Errorf("%s: %s%s", method, response.Header.Get("Grpc-Message"), response.Trailer.Get("Grpc-Message"))
	}
	return body[frameHeader:], nil
}

// fields returns the values of a repeated string or message field.
func fields(message []byte, wanted protowire.Number) [][]byte {
	var values [][]byte
	for {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return values
		}
		if number == wanted && wireType == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, value)
		}
		message = message[length:]
	}
}

func field(message []byte, number protowire.Number) []byte {
	return bytes.Join(fields(message, number), nil)
}
