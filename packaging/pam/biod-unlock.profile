Name: End a finger lockout when the password is given (biod)
Default: yes
Priority: 0
Auth-Type: Additional
Auth:
	optional	pam_biod.so mode=unlock
