#!/bin/bash
# Functions that read a certificate and print, and change no file. A certificate is its DER in base64.

encode() { openssl x509 -outform DER | base64 --wrap=0; }

decode() { base64 --decode <<<"$1" | openssl x509 -inform DER; }

# field CERTIFICATE NAME prints a field such as subject or enddate.
field() { decode "$1" | openssl x509 -noout "-$2" | cut -d= -f2-; }

public_key() { decode "$1" | openssl x509 -noout -pubkey; }

# is_signed_by CA CERTIFICATE holds for one that has expired too.
is_signed_by() { openssl verify -no_check_time -partial_chain -trusted "$1" <(decode "$2") >/dev/null 2>&1; }

lifetime_in_days() {
  local start end
  start=$(date --date "$(field "$1" startdate)" +%s)
  end=$(date --date "$(field "$1" enddate)" +%s)
  echo $(((end - start) / 86400))
}

# extensions CERTIFICATE prints them byte for byte, as openssl's -extfile takes them. It fails for one that it
# cannot name.
extensions() {
  decode "$1" | openssl asn1parse | awk -F: '
    BEGIN {
      key["X509v3 Basic Constraints"] = "basicConstraints"
      key["X509v3 Key Usage"] = "keyUsage"
      key["X509v3 Extended Key Usage"] = "extendedKeyUsage"
      key["X509v3 Subject Alternative Name"] = "subjectAltName"
      key["X509v3 Subject Key Identifier"] = "subjectKeyIdentifier"
      key["X509v3 Authority Key Identifier"] = "authorityKeyIdentifier"
      key["X509v3 CRL Distribution Points"] = "crlDistributionPoints"
      key["X509v3 Certificate Policies"] = "certificatePolicies"
      key["Authority Information Access"] = "authorityInfoAccess"
    }
    /d=2 .*cont \[ 3 \]/ { inside = 1 }
    !inside || !/d=5 / { next }
    /OBJECT/ { name = $NF; critical = "" }
    /BOOLEAN/ && $NF != 0 { critical = "critical," }
    /OCTET STRING/ {
      if (name in key) name = key[name]
      else if (name !~ /^[0-9.]+$/) { print "cannot copy the extension " name >"/dev/stderr"; exit 1 }
      print name "=" critical "DER:" $NF
    }'
}

# sign_again CERTIFICATE CA KEY DAYS prints one that differs in its dates and serial number. OpenSSL 3.0
# signs no certificate that a CA has signed. So it gets a request with that subject, and the rest beside it.
sign_again() {
  local copied
  copied=$(extensions "$1") || return
  decode "$1" | openssl x509 -signkey "$3" | openssl x509 -x509toreq -signkey "$3" |
    openssl x509 -req -CA "$2" -CAkey "$3" -sha256 -days "$4" -set_serial "0x$(openssl rand -hex 16)" \
      -force_pubkey <(public_key "$1") -extfile <(echo "$copied") |
    encode
}
