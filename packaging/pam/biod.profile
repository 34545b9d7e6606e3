Name: Finger or passcode (biod)
Default: no
Priority: 257
Conflicts: fprintd
Auth-Type: Primary
Auth:
	[success=end default=ignore]	pam_biod.so
