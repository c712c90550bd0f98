#!/bin/sh
# Stands in for the four tools by which a Debian package enables and starts its service.
# Calls about any service but OpenSM's go to the real tool as they are.
tool=${0##*/}
PATH=/usr/sbin:/usr/bin:/sbin:/bin
case "$tool $*" in
  "update-rc.d opensm defaults") exec update-rc.d opensm defaults-disabled ;;
  "deb-systemd-helper enable opensm"*) shift && exec deb-systemd-helper update-state "$@" ;;
  invoke-rc.d*opensm* | deb-systemd-invoke*opensm*) exit 0 ;;
  *) exec "$tool" "$@" ;;
esac
