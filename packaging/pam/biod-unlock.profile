Name: Let the password end a finger lockout, and follow its changes (biod)
Default: no
Priority: 0
Auth-Type: Additional
Auth:
	optional	pam_biod.so mode=unlock
Password-Type: Additional
Password:
	optional	pam_biod.so
