pub fn check(_: &crate::options::LaunchOptions) -> crate::failure::Result<()> {
    Err(crate::failure::Failure::not_yet("check", ""))
}
