#!/bin/bash
# Prints a line each second: the time, and for each ADDRESS/PORT the pod that answered there.
while sleep 1; do
	round=$EPOCHSECONDS
	for target; do
		# shellcheck disable=SC2016 # The inner shell expands it.
		answer=$(timeout 10 bash -c 'exec 3<>"/dev/tcp/$1" && printf "GET / HTTP/1.0\r\n\r\n" >&3 && grep ^web- <&3' call "$target" 2>/dev/null)
		round+=" ${answer:-failed}"
	done
	echo "$round"
done
