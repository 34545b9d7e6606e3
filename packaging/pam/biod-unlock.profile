Name: End a finger lockout when the password is given (biod)
Default: no
Priority: 0
Auth-Type: Additional
Auth:
	optional	pam_biod.so mode=unlock
